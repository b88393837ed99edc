# A simulated workbench. The arm learns what five tools afford, and then picks one to bring a puck to a goal.
ecology: tools

components:
  world:
    use: sim-workbench
    with: {seed: &seed "${PEIS_DEMO_SEED:-0}", speed: "${PEIS_DEMO_SPEED:-2}"}
  arm:    {use: sim-tool-arm, device: world}
  camera: {use: sim-colour-camera, device: vision, on_demand: false, with: {seed: *seed}}

  tracker:
    use: tool-tracker
    device: vision
    with:
      puck:  {colour: [236, 102, 0], width: 0.076, height: 0.025}
      wrist: {colour: [231, 231, 231], width: 0.05, height: 0.08}
      goal:  {colour: [32, 32, 37], width: 0.1}
      tools:  # a name is only a label for a colour
        stick:   [222, 212, 37]
        L-stick: [37, 185, 55]
        L-hook:  [37, 194, 212]
        T-stick: [37, 65, 212]
        T-hook:  [203, 46, 203]

  table:   {use: tool-table}
  babbler: {use: babbler, device: mind, with: {tries: 500, seed: *seed}}
  user:    {use: tool-user, device: mind}

tasks:
  babble: {want: [{type: Babbling, at: table}]}
  fetch:  {want: [{type: Fetching, at: table}]}
