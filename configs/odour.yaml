# A simulated flat. A cheap sensor notices gas in the fridge, and the robot with the good nose finds out from what.
ecology: odour

components:
  world:
    use: sim-home
    with: {scenario: odour, seed: &seed "${PEIS_DEMO_SEED:-0}", speed: &speed "${PEIS_DEMO_SPEED:-2}"}
  rooms:
    use: rooms
    device: house
    with: {outlines: {living: [[0, 0], [3.4, 4.4]], kitchen: [[3.5, 0], [6.4, 2.2]], bedroom: [[3.5, 2.3], [6.4, 4.4]]}}

  fridge:     {use: sim-thing, device: fridge, with: {has: open}}
  fridge-gas: {use: sim-house-sensor, device: fridge, with: {of: gas, seed: *seed}}
  gas-alarm:  {use: alarm, device: fridge, with: {above: 100, margin: 30}, provides: [{type: Gas, thing: fridge}]}
  opener:     {use: actuator, device: house, with: {act: Opening, call: open, until: {open: true}}}
  closer:     {use: actuator, device: house, with: {act: Closing, call: close, until: {open: false}}}
  tags:
    use: tags
    device: house
    with:
      readers: [sniffer-senses/tags]
      things:
        milk: {kind: milk}
        yoghurt: {kind: yoghurt}
        fish: {kind: fish}
        prawns: {kind: prawns}
        cabbage: {kind: cabbage}
        broccoli: {kind: broccoli}
        ham: {kind: ham}
        sausage: {kind: sausage}

  sniffer-senses: {use: sim-senses, device: sniffer, with: {robot: sniffer, seed: *seed, detector: false}}
  sniffer-wheels: {use: sim-wheels, device: sniffer, with: {robot: sniffer}}
  sniffer-nose:   {use: sim-nose, device: sniffer, with: {robot: sniffer, seed: *seed, teaches: odour}}
  sniffer-map:    {use: scan-navigability, device: sniffer, with: {robot: sniffer, radius: 0.2}}
  sniffer-goto:   {use: goto, device: sniffer, with: {robot: sniffer, places: {fridge: [5.3, 1.1]}}}
  odour:          {use: odour}

links:
  gas-alarm/level: fridge-gas/value

tasks:
  sniff:
    steps:
      - {want: [{type: Gas, thing: fridge}], until: {gas-alarm/alarm: true}}
      - {want: [{type: Going, of: sniffer, to: fridge}]}
      - {want: [{type: Opening, thing: fridge}]}
      - {want: [{type: Odour, of: sniffer}]}
      - {want: [{type: Closing, thing: fridge}]}
