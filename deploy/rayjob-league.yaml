# A league, learning on the head. Needs KubeRay 1.6 or later. Put in your image, your bucket and your
# cluster's label for spot nodes, and then:
#   kubectl create secret generic majorrl-s3 --from-env-file=FILE    # AWS_ACCESS_KEY_ID and the like
#   kubectl apply --filename deploy/rayjob-league.yaml
# Each retry builds a new cluster and repeats the command, which goes on from the run in the bucket.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: majorrl-league
spec:
  entrypoint: majorrl league arena lag=async --out s3://BUCKET/arena
  backoffLimit: 20
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}  # no rollout workers here
      template:
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                  - matchExpressions:
                      - {key: karpenter.sh/capacity-type, operator: NotIn, values: [spot]}
          containers:
            - name: ray
              image: &image registry.example.com/majorrl:0.1.0
              envFrom:
                - secretRef: {name: majorrl-s3}
              resources:
                limits: {cpu: "16", memory: 16Gi}
    workerGroupSpecs:
      - groupName: workers
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            nodeSelector: {karpenter.sh/capacity-type: spot}
            containers:
              - name: ray
                image: *image
                env:
                  - {name: RAY_NODE_MARKET_TYPE, value: spot}  # which the learner keeps away from
                resources:
                  limits: {cpu: "8", memory: 16Gi}
