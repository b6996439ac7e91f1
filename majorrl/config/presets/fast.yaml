# Our best score per second. Each family of tasks lists what differs from the schema's defaults.
drones:
  steps: 240_000
  horizon: 31
  action_repeat: 8
  minibatches: 6
  gamma: 0.95
  major:
    batch: 64
