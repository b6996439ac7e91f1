# The JEM paper's section 7.1, whose batch of 300 we read as 300 fragments. It gives no length for a round.
arena: &jem
  steps: 1_000_000_000
  envs: 300
  horizon: 100
  lr: 1e-4
  gamma: 0.995
  clip: 0.1
  kl_limit: null
  model:
    width: 128
  league:
    generations: 13
    round_steps: 30_000_000
    specialist_steps: 30_000_000
    epsilon: 0.076
    games: 4800
solvable: *jem
openspiel: *jem
outside: *jem
