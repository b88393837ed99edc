# A simulated table and yard. An arm learns by pushing which things roll. A rover with the same kind of pusher then
# picks one among things that are new to both, and rolls it against the bar that opens a door.
ecology: roll

components:
  table:
    use: sim-table
    device: table
    with: {seed: &seed "${PEIS_DEMO_SEED:-0}", speed: &speed "${PEIS_DEMO_SPEED:-2}"}
  depth-camera:  {use: sim-depth-camera, device: table, with: {world: table, seed: *seed}}
  colour-camera: {use: sim-colour-camera, device: table, with: {world: table, seed: *seed}}
  pusher:        {use: sim-pusher, device: table, with: {world: table}}

  shape:    {use: object-features, device: mind}
  motion:   {use: effect-features, device: mind}
  explorer: {use: explorer, device: mind}
  chooser:  {use: chooser, device: mind, with: {act: Rolling, otherwise: wave}}
  learner:
    use: learner
    device: mind
    with: {at: table, body: pusher, acts: {Rolling: {distance: {above: 60}}}}  # in pixels

  world: {use: sim-roll, with: {robot: rover, seed: *seed, speed: *speed}}
  door:  {use: sim-house-sensor, device: rover, with: {of: door}}
  rooms: {use: rooms, device: rover, with: {outlines: {yard: [[0, 0], [3.4, 4.4]], store: [[3.5, 0], [5.4, 4.4]]}}}

  rover:        {use: agent, device: rover, with: {body: pusher}}
  rover-senses: {use: sim-senses, device: rover, with: {robot: rover, seed: *seed, detector: false}}
  rover-camera: {use: sim-mast-camera, device: rover, with: {robot: rover, seed: *seed, side: 288}}
  rover-wheels: {use: sim-wheels, device: rover, with: {robot: rover}}
  rover-pusher: {use: sim-rover-pusher, device: rover, with: {robot: rover, seed: *seed}}
  rover-map:    {use: scan-navigability, device: rover, with: {robot: rover, radius: 0.16}}
  rover-goto:   {use: goto, device: rover, with: {robot: rover, speed: 0.5}}

  objects:     {use: object-detector, device: mind, with: {period: 0}}
  anchoring:   {use: anchoring, device: mind, with: {gate: 0.2, tolerances: {colour_noise: 5, size_noise: 0.2}}}
  affordances: {use: affordance-map, device: mind, with: {robot: rover}}
  roller:      {use: performer, device: mind, with: {robot: rover, act: Rolling}}
  planner:
    use: planner
    device: mind
    with:
      robot: rover
      patience: 2
      facts: {door open: {door/value: true}}
      passages: [{between: [yard, store], needs: [door open]}]
      operators:
        roll something against the bar: {affordance: Rolling, room: yard, adds: [door open]}

links:  # so that the map is kept between tasks too
  objects/depth: rover-camera/depth
  objects/colour: rover-camera/colour
  affordances/anchors: anchoring/anchors
  affordances/rooms: rooms/plan

tasks:
  learn: {want: [{type: Affordances, at: table}], until: {learner/tries: {above: 15}}}
  cross: {want: [{type: Mission, of: rover, goal: store}]}
  pick:  {want: [{type: Rolling, at: table}]}  # the arm waves things away until one will roll
