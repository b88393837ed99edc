# A simulated table. The task only asks for what things afford there: the configurator works out the rest.
ecology: push

components:
  world:
    use: sim-table
    with: {seed: &seed "${PEIS_DEMO_SEED:-0}", speed: "${PEIS_DEMO_SPEED:-2}"}
  depth-camera:  {use: sim-depth-camera, with: {seed: *seed}}
  colour-camera: {use: sim-colour-camera, with: {seed: *seed}}
  pusher:        {use: sim-pusher}

  shape:    {use: object-features, device: vision}
  motion:   {use: effect-features, device: vision}
  explorer: {use: explorer}
  learner:
    use: learner
    with: {methods: [default, paper], steps: 60, acts: {Rolling: {distance: {above: 60}}}}  # in pixels
  chooser:  {use: chooser, with: {act: Rolling, otherwise: wave}}

tasks:
  learn: {want: [{type: Affordances, at: table}], start: true}
  roll:  {want: [{type: Rolling, at: table}], priority: 1}  # it waves things away until one will roll
