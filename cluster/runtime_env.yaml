# Ships this checkout's three packages with a job. Submit from the checkout's root, to a cluster
# whose nodes have the dependencies:
#   ray job submit --runtime-env cluster/runtime_env.yaml -- python -m majorrl train TASK --out /absolute/path
py_modules:
  - majorrl
  - envs/majorrl_envs
  - policies/majorrl_policies
