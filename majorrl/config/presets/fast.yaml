# Our best score per second. Each family of tasks lists what differs from the schema's defaults.
drones:
  steps: 500_000
  envs: 128
  horizon: 16
  action_repeat: 16
  epochs: 2
  lr: 2e-3
  lr_decay_steps: 500_000
  reward_clip: 2.0
  gamma: 0.9
  gae_lambda: 0.8
  model:
    images: thumbnail
    max_deviation: 1.0
  major:
    batch: 64
