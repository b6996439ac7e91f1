# Our best score per second. Each family of tasks lists what differs from the schema's defaults.
drones:
  steps: 2_000_000
  envs: 768
  horizon: 7 # one episode
  action_repeat: 35
  lag: 1
  epochs: 2
  lr: 4e-3
  lr_decay_steps: 2_000_000
  final_noise: 0.1
  reward_cap: 1.8
  reward_baseline: true
  gamma: 0.93
  gae_lambda: 0.9
  entropy: 0.0
  compile_after: 100_000 # without cameras
  eval_episodes: 10_000 # a few crashes weigh heavily in the mean
  model:
    width: 32
    images: thumbnail
    max_deviation: 0.8
  major: &light_major
    weight: 0.3
    batch: 64
    hidden: 128
    centre: true
outside: # gym/ID and the user's own tasks
  steps: 500_000
  envs: 16
  epochs: 4
  minibatches: 4
  lr: 2e-3
  lr_decay_steps: 500_000
  clip_values: false
  entropy: 0.002
  kl_limit: 0.05
  kl_target: 0.01
  compile_after: 100_000
  major: *light_major
  methods:
    mvdan: &replayed
      steps: 150_000
      horizon: 32
      lr: 1e-3
      lr_decay_steps: 150_000
      max_grad_norm: 10
    dqn: *replayed
mujoco:
  steps: 2_000_000
  envs: 64
  lag: 1
  minibatches: 16
  lr: 1e-3
  lr_decay_steps: 2_000_000
  gae_lambda: 0.9
  clip_values: false
  entropy: 0.003
  value_weight: 3
  kl_target: 0.03
  compile_after: 8_000
  eval_episodes: 32
  validation:
    episodes: 16
    every: 1_000_000
  model: &sociable
    width: 32
    heads: 2
    attention_gain: 1.0
    identity: 3.0
  major: *light_major
smax:
  <<: &battles
    lag: 1
    epochs: 2
    lr: 4e-3
    gae_lambda: 0.8
    clip_values: false
    entropy: 0.02
    kl_target: 0.02
    compile_after: 8_000
    model: *sociable
    major: *light_major
    methods: &long_replay
      mvdan: &long
        lr: 1e-3
        max_grad_norm: 10
        compile_after: 0
        model: {width: 64}
        q: {replay: 300_000, warmup: 10_000, every: 64, epsilon_steps: 200_000}
      dqn: *long
  steps: 4_000_000
  lr_decay_steps: 4_000_000
  envs: 256
  horizon: 32
  minibatches: 16
  eval_episodes: 1000
  validation:
    episodes: 200
    every: 500_000
  scenarios:
    25m: &crowded {envs: 48, minibatches: 8, eval_episodes: 100, validation: {episodes: 32}}
    27m_vs_30m: *crowded
    smacv2_20_units: *crowded
smac: &starcraft
  <<: *battles
  steps: 4_000_000
  lr_decay_steps: 4_000_000
  envs: 8 # each is a game
  horizon: 512
  eval_episodes: 32
  validation:
    episodes: 0 # it would start as many games again
smacv2: *starcraft
football:
  steps: 3_000_000
  envs: 16
  horizon: 128
  action_repeat: 2
  gae_lambda: 0.9
  epochs: 5
  minibatches: 4
  lr: 1e-3
  lr_decay_steps: 3_000_000
  clip_values: false
  entropy: 0.005
  kl_target: 0.02
  validation:
    every: 200_000
  model: {heads: 2, attention_gain: 1.0, identity: 3.0}
  major: *light_major
  methods: *long_replay
vmas:
  steps: 3_000_000
  envs: 256
  horizon: 25
  lag: 1
  epochs: 2
  lr: 2e-3
  lr_decay_steps: 3_000_000
  gae_lambda: 0.9
  clip_values: false
  kl_target: 0.02
  compile_after: 100_000
  model: *sociable
  major: *light_major
  methods: *long_replay
arena:
  algo: ppo
  steps: 4_000_000
  envs: 512
  horizon: 32
  lag: 1
  epochs: 2
  lr: 2e-3
  lr_decay_steps: 4_000_000
  gamma: 0.98
  gae_lambda: 0.9
  clip_values: false
  entropy: 0.03
  compile_after: 200_000
  eval_episodes: 3000
  validation:
    episodes: 200
    every: 1_000_000
  model:
    width: 128
  methods:
    mvdan: &fighting
      steps: 2_000_000
      lr_decay_steps: 2_000_000
      envs: 128
      lr: 1e-3
      max_grad_norm: 10
      compile_after: 0
      q: {replay: 300_000, warmup: 10_000, batch: 256, every: 128, n_step: 5, epsilon_steps: 200_000}
    dqn: *fighting
atari:
  algo: mvdan
  steps: 2_000_000
  frames: 4
  lag: 1
  lr_decay_steps: 2_000_000
  clip_rewards: true
  compile_after: 0
  checkpoint_seconds: 30
  eval_episodes: 16
  episode_limit: 27_000
  validation:
    episodes: 8
  model:
    width: 256
    images: tiles
  q:
    replay: 300_000
    warmup: 10_000
    batch: 64
    target_every: 200
    double: false
    scale_values: false
    epsilon: 0.01
    epsilon_steps: 60_000
    persist: false
  methods: &loose_gradients
    mvdan: {max_grad_norm: 10}
    dqn: {max_grad_norm: 10}
minatar:
  algo: mvdan
  lag: 1
  lr: 1e-3
  lr_decay_steps: 1_000_000
  compile_after: 0
  model:
    width: 128
  q:
    replay: 100_000
    warmup: 5_000
    batch: 64
    target_every: 200
    epsilon_steps: 100_000
  methods: *loose_gradients
