# `fast`, for `majorrl league`. Here lr_decay_steps counts from the start of each round.
arena:
  steps: 50_000_000
  envs: 512
  horizon: 32
  lag: 1
  epochs: 2
  lr: 1.5e-3
  lr_decay_steps: 2_000_000
  gae_lambda: 0.9
  clip_values: false
  entropy: 0.02
  compile_after: 200_000
  eval_episodes: 3000
  model:
    width: 128
  league:
    bot_share: 0.4
    round_steps: 2_000_000
    specialist_steps: 1_500_000
    games: 2400
solvable: # OpenSpiel's small games
  steps: 20_000_000
  envs: 512
  horizon: 8
  lag: 1
  epochs: 2
  minibatches: 4
  lr: 3e-3
  lr_decay_steps: 80_000
  gamma: 1.0
  clip_values: false
  entropy: 0.02
  kl_limit: null
  eval_episodes: 10_000
  league:
    solver: nash
    generations: 100
    round_steps: 80_000
    inherit: 0.5
    games: 20_000
openspiel:
  steps: 10_000_000
  envs: 256
  horizon: 32
  lag: 1
  epochs: 2
  lr: 2e-3
  clip_values: false
  entropy: 0.02
  kl_target: 0.02
  eval_episodes: 1000
  model:
    width: 128
  league:
    round_steps: 200_000
    inherit: 0.7
outside:
  steps: 3_000_000
  epochs: 4
  minibatches: 4
  lr: 2e-3
  clip_values: false
  entropy: 0.02
  kl_target: 0.02
  eval_episodes: 200
  league:
    inherit: 0.7
