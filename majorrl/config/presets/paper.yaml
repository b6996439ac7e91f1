# The MAJOR paper's Tables 1, 5 and 6. Each family of tasks lists what differs from the schema's defaults.
drones: &tables
  steps: 10_000_000
  envs: 40
  horizon: 100
  epochs: 10
  minibatches: 40
  lr: 5e-5
  clip: 0.05
  kl_limit: null
  methods:
    mappo: &decentralised
      epochs: 5
      lr: 5e-6
      critic_lr: 5e-3
      clip: 0.2
    happo: *decentralised
    ppo: *decentralised
outside: *tables
