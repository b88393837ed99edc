# A simulated arena. The rover learns which cans its magnet lifts, and then uses one to weigh down a door's switch.
ecology: arena

components:
  world:
    use: sim-arena
    with: {robot: rover, cans: "${PEIS_ARENA_CANS:-shape}", seed: &seed "${PEIS_DEMO_SEED:-0}", speed: "${PEIS_DEMO_SPEED:-2}"}
  door:  {use: sim-house-sensor, device: rover, with: {of: door}}
  rooms: {use: rooms, device: rover, with: {outlines: {yard: [[0, 0], [3.4, 4.4]], store: [[3.5, 0], [5.4, 4.4]]}}}

  rover:        {use: agent, device: rover, with: {body: magnet crane}}
  rover-senses: {use: sim-senses, device: rover, with: {robot: rover, seed: *seed, detector: false}}
  rover-camera: {use: sim-mast-camera, device: rover, with: {robot: rover, seed: *seed, side: 288}}
  rover-wheels: {use: sim-wheels, device: rover, with: {robot: rover}}
  rover-crane:  {use: sim-crane, device: rover, with: {robot: rover, seed: *seed}}
  rover-map:    {use: scan-navigability, device: rover, with: {robot: rover, radius: 0.16}}
  rover-goto:   {use: goto, device: rover, with: {robot: rover, speed: 0.5}}

  objects:     {use: object-detector, device: mind, with: {period: 0, range: 3.2}}
  anchoring:   {use: anchoring, device: mind, with: {gate: 0.2, misses: 2, tolerances: {colour_noise: 5, size_noise: 0.2}}}
  experience:  {use: experience, device: mind, with: {acts: {Lifting: {rise: {above: 0.1}}}}}
  affordances: {use: "${PEIS_ARENA_MAP:-affordance-map}", device: mind, with: {robot: rover}}
  curiosity:   {use: curiosity, device: mind, with: {robot: rover, act: Lifting, behaviours: [lift]}}
  lifter:      {use: performer, device: mind, with: {robot: rover, act: Lifting}}
  placer:      {use: placer, device: mind, with: {robot: rover, places: {switch: [2.6, 1.3]}}}
  lifts:
    use: action-model
    device: mind
    with:
      episodes: {action: lift, body: magnet crane}
      observed: [red, green, blue, width, height, curvature_major]
      predicted: [Lifting]
      situation: lifter/seen
      concepts: {liftable: {outcome: {Lifting: true}, probability: 0.8}}
  planner:
    use: planner
    device: mind
    with:
      robot: rover
      patience: 2
      facts: {holding: {rover-crane/holding: true}, door open: {door/value: true}}
      passages: [{between: [yard, store], needs: [door open]}]
      operators:
        lift something: {affordance: Lifting, unless: [holding], adds: [holding]}
        weigh the switch down:
          {want: {type: Placing, at: switch}, room: yard, needs: [holding], removes: [holding], adds: [door open]}

links:  # so that the map is kept between tasks too
  objects/depth: rover-camera/depth
  objects/colour: rover-camera/colour
  affordances/anchors: anchoring/anchors
  affordances/rooms: rooms/plan

tasks:
  explore: {want: [{type: Exploring, of: rover, room: yard}]}
  cross:   {want: [{type: Mission, of: rover, goal: store}]}
