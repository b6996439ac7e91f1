# Our best score per second. Each family of tasks lists what differs from the schema's defaults.
drones:
  steps: 1_600_000
  envs: 512
  horizon: 11
  action_repeat: 22
  epochs: 2
  lr: 4e-3
  lr_decay_steps: 1_600_000
  reward_clip: 1.0
  reward_baseline: true
  advantage_clip: 30.0
  gamma: 0.9
  gae_lambda: 0.8
  model:
    width: 32
    images: thumbnail
    max_deviation: 1.0
  major:
    batch: 64
    hidden: 128
    centre: true
