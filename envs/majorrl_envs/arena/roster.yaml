# Arena's fighters. Copy this file, change it, and pass it as env.roster=FILE. docs/arena.md has every field.
# Times are in ticks of a tenth of a second, distances in centimetres, and speeds in centimetres a tick.

characters:
  rusher: # quick and frail: gets in and stays in
    colour: "#f2552c"
    health: 820
    speed: 40
    attack:
      - {damage: 30, reach: 110, stun: 5, lunge: 12}
      - {damage: 32, reach: 120, stun: 5, lunge: 12}
      - {damage: 45, reach: 130, stun: 6, push: 50, recovery: 5}
    guard: &guard {kind: guard, startup: 1, active: 3, recovery: 0}
    grab: &grab {kind: grab, startup: 3, recovery: 6, damage: 95, reach: 100, push: 140, knockdown: true}
    dash: {kind: dash, startup: 1, active: 3, recovery: 0, cooldown: 22, lunge: 80}
    skill_1: {name: flying knee, startup: 3, recovery: 6, cooldown: 40, mana: 10, damage: 70, reach: 100, lunge: 70, stun: 6}
    skill_2: {name: frenzy, kind: boon, recovery: 1, cooldown: 120, mana: 10, grants: {haste: 50, power: 50}}
    ultimate: {name: comet rush, startup: 3, recovery: 8, cooldown: 100, mana: 60, damage: 220, reach: 130, lunge: 60, push: 200, knockdown: true}

  zoner: # wins from afar, and has little to offer up close
    colour: "#3fa7f5"
    health: 1130
    speed: 35
    attack:
      - {kind: shot, startup: 3, recovery: 3, damage: 60, reach: 450, speed: 110, width: 55, stun: 4, push: 45}
    guard: *guard
    grab: {<<: *grab, damage: 90, push: 320}
    dash: &dash {kind: dash, startup: 1, active: 3, recovery: 1, cooldown: 25, lunge: 70}
    skill_1: {name: frost lance, kind: shot, startup: 4, recovery: 4, cooldown: 35, mana: 10, damage: 75, reach: 900, speed: 110, homing: 8, stun: 4, inflicts: {slow: 25}}
    skill_2: {name: gust, startup: 2, recovery: 5, cooldown: 35, mana: 10, damage: 95, reach: 170, width: 90, push: 320, knockdown: true}
    ultimate: {name: hailstorm, kind: blast, startup: 3, recovery: 5, cooldown: 100, mana: 60, damage: 210, reach: 1000, width: 130, fuse: 3, knockdown: true}

  grappler: # tough and hard to sidestep: walks through blows to grab
    colour: "#d9a521"
    health: 1060
    speed: 30
    attack:
      - {damage: 36, reach: 145, width: 75, stun: 5, recovery: 4}
      - {damage: 50, reach: 155, width: 75, stun: 6, startup: 3, recovery: 5, push: 40}
    guard: *guard
    grab: {<<: *grab, damage: 100, reach: 125, width: 75, push: 80}
    dash: {<<: *dash, cooldown: 22}
    skill_1: {name: bull charge, startup: 4, active: 2, recovery: 6, cooldown: 60, mana: 10, damage: 60, reach: 100, lunge: 55, stun: 7, armour: true}
    skill_2: {name: chain hook, kind: shot, startup: 4, recovery: 3, cooldown: 60, mana: 10, damage: 30, reach: 480, speed: 120, stun: 7, push: -400}
    ultimate: {name: piledriver, kind: grab, startup: 3, recovery: 9, cooldown: 100, mana: 60, damage: 220, reach: 140, push: 100, knockdown: true, armour: true}

  duelist: # outreaches everyone, and turns their blows against them
    colour: "#e8e8f0"
    health: 1000
    speed: 33
    attack:
      - {damage: 53, reach: 190, stun: 5, startup: 3, recovery: 4}
      - {damage: 64, reach: 200, stun: 5, startup: 3, recovery: 5, push: 70}
    guard: *guard
    grab: *grab
    dash: *dash
    skill_1: {name: fleche, startup: 4, recovery: 6, cooldown: 45, mana: 10, damage: 95, reach: 170, lunge: 50, stun: 4, push: 60}
    skill_2: {name: riposte, kind: counter, startup: 1, active: 5, recovery: 4, cooldown: 40, mana: 10, damage: 140, reach: 220, push: 120, knockdown: true}
    ultimate: {name: moon cutter, startup: 3, recovery: 8, cooldown: 100, mana: 60, damage: 210, reach: 300, width: 100, push: 160, knockdown: true}

  summoner: # fights two against one
    colour: "#4cc26b"
    health: 880
    speed: 29
    attack:
      - {damage: 33, reach: 140, stun: 5}
      - {damage: 46, reach: 150, stun: 5, recovery: 5, push: 110}
    guard: *guard
    grab: *grab
    dash: *dash
    skill_1:
      name: sprite
      kind: summon
      startup: 3
      cooldown: 80
      mana: 10
      companion:
        hits: 2
        speed: 30
        lifetime: 70
        attack: {kind: shot, startup: 3, cooldown: 12, damage: 22, reach: 350, speed: 70, stun: 3}
    skill_2: {name: brambles, kind: blast, startup: 3, cooldown: 45, mana: 10, damage: 55, reach: 600, width: 80, fuse: 4, stun: 5}
    ultimate:
      name: treant
      kind: summon
      startup: 3
      cooldown: 100
      mana: 60
      grants: {shield: 60}
      companion:
        hits: 4
        speed: 30
        lifetime: 75
        attack: {startup: 3, cooldown: 10, damage: 55, reach: 160, width: 80, stun: 5}

  hexer: # wears the other down, and takes away their answers
    colour: "#b264e8"
    health: 920
    speed: 31
    attack:
      - {damage: 32, reach: 135, stun: 5}
      - {damage: 32, reach: 145, stun: 5}
      - {damage: 36, reach: 150, stun: 5, recovery: 5, push: 90, inflicts: {poison: 12}}
    guard: *guard
    grab: {<<: *grab, damage: 85, inflicts: {weakness: 50}}
    dash: *dash
    skill_1: {name: venom wisp, kind: shot, startup: 3, cooldown: 50, mana: 10, damage: 20, reach: 700, speed: 45, homing: 14, stun: 3, inflicts: {poison: 35}}
    skill_2: {name: hush, kind: blast, startup: 2, cooldown: 60, mana: 10, damage: 40, reach: 500, width: 90, fuse: 3, stun: 4, inflicts: {silence: 40, slow: 30}}
    ultimate: {name: soul drain, startup: 3, recovery: 7, cooldown: 100, mana: 60, damage: 120, reach: 260, width: 90, knockdown: true, heal: 60, inflicts: {poison: 30, weakness: 60}}

# A fighter brings one summon and one scroll to a match.
summons:
  wolf:
    kind: summon
    startup: 3
    cooldown: 200
    companion: {hits: 2, speed: 45, lifetime: 50, attack: {startup: 3, cooldown: 12, damage: 32, reach: 100, stun: 4}}
  hawk:
    kind: summon
    startup: 3
    cooldown: 200
    companion:
      hits: 1
      speed: 30
      lifetime: 60
      attack: {kind: shot, startup: 3, cooldown: 15, damage: 28, reach: 600, speed: 80, homing: 6, stun: 2}
  golem:
    kind: summon
    startup: 3
    cooldown: 200
    companion:
      hits: 5
      speed: 20
      lifetime: 80
      attack: {startup: 5, cooldown: 20, damage: 70, reach: 150, width: 90, push: 100, knockdown: true}

scrolls:
  smoke: {kind: dash, startup: 1, active: 3, recovery: 0, cooldown: 150, lunge: -80, escape: true, grants: {haste: 20}}
  mend: {kind: boon, startup: 3, recovery: 2, cooldown: 250, heal: 30, grants: {regrowth: 30}}
  ward: {kind: boon, startup: 2, recovery: 1, cooldown: 200, grants: {shield: 60}}
