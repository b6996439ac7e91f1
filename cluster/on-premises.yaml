# Machines that you reach by SSH. Put in their addresses and your login, and then, in the checkout's root:
#   pip list --format=freeze --exclude majorrl | sed 's/+.*//' > versions.txt     # for later nodes too
#   ray get-auth-token --generate     # `ray up` gives every node this token
#   ray up cluster/on-premises.yaml
#   ray dashboard cluster/on-premises.yaml
# The learner takes a GPU on whichever machine has one.
cluster_name: majorrl

provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]

auth:
  ssh_user: majorrl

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
