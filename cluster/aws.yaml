# AWS: a head and a GPU learner on demand, and workers on spot. Put in an image for your region that has
# NVIDIA's driver and Python 3.14, and then, in the checkout's root:
#   pip list --format=freeze --exclude majorrl | sed 's/+.*//' > versions.txt     # for later nodes too
#   ray get-auth-token --generate     # `ray up` gives every node this token
#   ray up cluster/aws.yaml
#   ray dashboard cluster/aws.yaml
# Train with --out s3://BUCKET/FOLDER, which the head's role must be allowed to write.
cluster_name: majorrl
max_workers: 9

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  # With no CPUs on offer, these two get no rollout workers.
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.2xlarge
      ImageId: &image ami-00000000000000000
      BlockDeviceMappings: &disk [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]
  learner:
    min_workers: 1
    max_workers: 1
    resources: {CPU: 0, GPU: 1}
    node_config:
      InstanceType: g6.4xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
  workers:
    min_workers: 8
    max_workers: 8
    resources: {}
    labels: {ray.io/market-type: spot}  # which the learner keeps away from
    node_config:
      InstanceType: c6i.4xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}

file_mounts:
  ~/majorrl: .
rsync_exclude: [.git, .venv]
rsync_filter: [.gitignore]

setup_commands:
  - python3.14 -m venv ~/majorrl-venv
  - ~/majorrl-venv/bin/pip install --constraint ~/majorrl/versions.txt "$HOME/majorrl[s3]"
  - grep -q majorrl-venv ~/.bashrc || echo 'source ~/majorrl-venv/bin/activate' >> ~/.bashrc

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; RAY_AUTH_MODE=token ray start --head --port=6379 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
