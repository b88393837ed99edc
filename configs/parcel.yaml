# A simulated flat. The vacuum is only told where to go; a closed door and a parcel are in its way.
ecology: parcel

components:
  world:
    use: sim-home
    with: {scenario: parcel, seed: &seed "${PEIS_DEMO_SEED:-0}", speed: &speed "${PEIS_DEMO_SPEED:-2}"}
  rooms:
    use: rooms
    device: house
    with: {outlines: {living: [[0, 0], [3.4, 4.4]], kitchen: [[3.5, 0], [6.4, 2.2]], bedroom: [[3.5, 2.3], [6.4, 4.4]]}}
  anchoring: {use: anchoring, device: house, with: {gate: 1, tolerances: {colour_noise: 5, size_noise: 0.1}}}
  relations: {use: relations, device: house}

  parcel:       {use: sim-thing, device: things}
  tall-parcel:  {use: sim-thing, device: things}
  green-parcel: {use: sim-thing, device: things}
  door:         {use: sim-thing, device: things, with: {has: open}}
  cupboard:     {use: sim-thing, device: things, with: {has: open}}

  vacuum:        {use: agent, device: vacuum, with: {can: {Pushing: {weight: {below: 3}}, Opening: {open: false}}}}
  vacuum-senses: {use: sim-senses, device: vacuum, with: {robot: vacuum, seed: *seed, detector: false}}
  vacuum-camera: {use: sim-mast-camera, device: vacuum, with: {robot: vacuum, seed: *seed, side: 160, rate: 0.5}}
  vacuum-sight:  {use: object-detector, device: house, with: {period: 0}}
  vacuum-wheels: {use: sim-wheels, device: vacuum, with: {robot: vacuum}}
  vacuum-map:    {use: scan-navigability, device: vacuum, with: {robot: vacuum, radius: 0.16}}
  vacuum-goto:   {use: goto, device: vacuum, with: {robot: vacuum, places: {kitchen: [5.6, 1.75]}}}

  porter:        {use: agent, device: porter, with: {can: {Pushing: {weight: {below: 15}}}, rests: 0.6 0.6}}
  porter-senses: {use: sim-senses, device: porter, with: {robot: porter, seed: *seed, detector: false}}
  porter-camera: {use: sim-mast-camera, device: porter, with: {robot: porter, seed: *seed, side: 160, rate: 0.5}}
  porter-sight:  {use: object-detector, device: house, with: {period: 0}}
  porter-wheels: {use: sim-wheels, device: porter, with: {robot: porter}}
  porter-map:    {use: scan-navigability, device: porter, with: {robot: porter, radius: 0.22}}
  porter-goto:   {use: goto, device: porter, with: {robot: porter}}

  resident: {use: person, device: house, with: {can: {Pushing: {weight: {below: 50}}}, respite: 20}}
  stand-in: {use: sim-resident, device: things, with: {person: resident, speed: *speed}}

links:
  vacuum-sight/depth: vacuum-camera/depth
  vacuum-sight/colour: vacuum-camera/colour
  porter-sight/depth: porter-camera/depth
  porter-sight/colour: porter-camera/colour

tasks:
  visit: {want: [{type: Going, of: vacuum, to: kitchen}]}
