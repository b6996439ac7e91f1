# The MAJOR paper's Tables 1-8. Each family of tasks lists what differs from the schema's defaults.
# Under a family, `scenarios` come first and `methods` override them.
drones: &tables # 5 and 6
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
    mvdan: &nature # the Nature DQN's, with Adam for its RMSProp
      lr: 1e-4
      max_grad_norm: 10
      clip_rewards: true
      q:
        replay: 1_000_000
        warmup: 50_000
        batch: 32
        every: 4
        target_every: 2500
        n_step: 1
        double: false
        dueling: false
        scale_values: false
        epsilon: 0.1
        epsilon_steps: 1_000_000
        persist: false
        eval_epsilon: 0.05
    dqn: *nature
outside: *tables
vmas: *tables
mujoco:
  <<: *tables
  compile_after: 12_000
smac: &battles # 2, 3 and 4. Maps that they leave out get the epochs and clip of Appendix G's text
  steps: 10_000_000
  horizon: 100
  epochs: 10
  minibatches: 1
  clip: 0.05
  entropy: 0.01
  max_grad_norm: 10
  kl_limit: null
  eval_episodes: 32
  major:
    tau: 0.01
  scenarios:
    27m_vs_30m:
      epochs: 5
      clip: 0.2
      methods: &recurrent
        mappo: {model: {gru: true}}
        happo: {model: {gru: true}}
    MMM2:
      epochs: 5
      methods: *recurrent
    6h_vs_8z:
      epochs: 15
  methods:
    mappo: &loose {epochs: 5, clip: 0.2}
    happo: {<<: *loose, gamma: 0.95}
    mvdan: *nature
    dqn: *nature
smacv2: *battles
smax: *battles
football: # 7 and 8
  steps: 10_000_000
  envs: 20
  horizon: 200
  epochs: 10
  minibatches: 1
  clip: 0.05
  entropy: 0.01
  kl_limit: null
  major:
    tau: 0.01
  methods:
    mappo: *loose
    happo: *loose
    ppo: *loose
    mvdan: *nature
    dqn: *nature
arena: # the JEM paper's section 7.1, whose batch of 300 we read as 300 fragments
  algo: ppo
  steps: 100_000_000
  envs: 300
  horizon: 100
  lr: 1e-4
  gamma: 0.995
  clip: 0.1
  kl_limit: null
  eval_episodes: 3000
  model:
    width: 128
  methods: &replayed
    mvdan: *nature
    dqn: *nature
atari:
  algo: mvdan
  steps: 50_000_000
  frames: 4
  lag: 1
  clip_rewards: true
  compile_after: 0
  checkpoint_seconds: 60
  eval_episodes: 30
  episode_limit: 27_000
  model:
    width: 512
  methods: *replayed
minatar:
  algo: mvdan
  steps: 5_000_000
  lag: 1
  compile_after: 0
  model:
    width: 128
  methods: *replayed
