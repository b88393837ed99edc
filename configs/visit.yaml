# A simulated flat with unknown furniture. The rover finds a seat, is told which box to move, and lets a guest pass.
ecology: visit

components:
  world: {use: sim-visit, with: {seed: &seed "${PEIS_DEMO_SEED:-0}", speed: "${PEIS_DEMO_SPEED:-2}"}}
  tracker: {use: sim-walker, device: world, with: {person: guest, at: [10.5, 2.6], speed: 0.9, elbow_room: 0.3, seed: *seed}}

  rooms:
    use: rooms
    device: house
    with: {outlines: {living: [[0, 0], [4.6, 5.2]], hall: [[4.7, 1.3], [11, 3.9]], kitchen: [[4.7, 4], [11, 6.5]]}}
  heading:  {use: destination, device: house, with: {person: guest, doorways: [[4.65, 2.6], [8, 3.95]]}}
  words:    {use: interpreter, device: house, with: {robots: [rover], people: [guest], places: [door]}}
  resident: {use: person, device: house, with: {contexts: {at home: {offer: [seat, greet]}}}}

  functions: {use: function-detector, device: house, with: {period: 2.5}}
  objects:   {use: object-detector, device: house, with: {period: 0}}
  anchoring: {use: anchoring, device: house, with: {gate: 1.3, misses: 3, memory: 86400, tolerances: {colour_noise: 5, size_noise: 0.1}}}

  rover-senses: {use: sim-senses, device: rover, with: {robot: rover, seed: *seed, detector: false}}
  rover-camera: {use: sim-head-camera, device: rover, with: {robot: rover, seed: *seed, side: 320, rate: 0.5}}
  rover-wheels: {use: sim-wheels, device: rover, with: {robot: rover}}
  rover-map:    {use: scan-navigability, device: rover, with: {robot: rover, radius: 0.2}}
  rover-goto:   {use: goto, device: rover, with: {robot: rover, speed: 0.5, places: {door: [5.3, 2.6]}}}
  rover-mover:  {use: mover, device: rover, with: {robot: rover}}
  rover-finder: {use: finder, device: rover, with: {robot: rover, lookouts: [4.3 2.6, 3.6 3.3, 3.3 2]}}
  rover-aside:  {use: make-way, device: rover, with: {robot: rover}}

links:
  functions/colour: rover-camera/colour

tasks:
  see:      {want: [{type: Anchors}, {type: Pose, of: rover}], start: true}
  foresee:  {want: [{type: Destination, of: guest}], start: true}
  courtesy: {want: [{type: MakingWay, of: rover}], start: true}
  seat:     {want: [{type: Finding, of: rover, act: Sitting}]}
  greet:    {want: [{type: Going, of: rover, to: door}]}
