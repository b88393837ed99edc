# A simulated flat. The resident sits down shortly before quiet hours, while the vacuum cleans.
ecology: evening

types: {Lighting: Act}

rules:
  quiet hours: {limit: {speed: 0.12}, when: {wall-clock/value: {above: 22}}}
  peace on the sofa: {forbid: [Cleaning], when: {sofa/value: true}}
  private bedroom: {forbid: [{type: Going, to: bedroom}]}

components:
  world:
    use: sim-home
    with: {scenario: evening, seed: &seed "${PEIS_DEMO_SEED:-0}", speed: &speed "${PEIS_DEMO_SPEED:-2}"}
  rooms:
    use: rooms
    device: house
    with: {outlines: {living: [[0, 0], [3.4, 4.4]], kitchen: [[3.5, 0], [6.4, 2.2]], bedroom: [[3.5, 2.3], [6.4, 4.4]]}}
  relations: {use: relations, device: house}
  lighter:   {use: actuator, device: house, with: {act: Lighting, call: turn_on, until: {on: true}}}

  wall-clock: {use: sim-house-sensor, device: fittings, with: {of: hour}}
  sofa:       {use: sim-house-sensor, device: fittings, with: {of: sofa}}
  bag:        {use: sim-house-sensor, device: fittings, with: {of: bag}}
  lamp:       {use: sim-thing, device: fittings, with: {has: "on"}}
  stand-in:   {use: sim-resident, device: fittings, with: {person: resident, speed: *speed}}

  resident:
    use: person
    device: house
    with:
      can: {Emptying: {}}
      respite: 20
      contexts:
        on the sofa: {when: {sofa/value: true}, offer: [read], start: [make-way]}
        away: {offer: [clean]}

  vacuum:        {use: agent, device: vacuum, with: {can: {}}}
  vacuum-senses: {use: sim-senses, device: vacuum, with: {robot: vacuum, seed: *seed, detector: false}}
  vacuum-wheels: {use: sim-wheels, device: vacuum, with: {robot: vacuum}}
  vacuum-map:    {use: scan-navigability, device: vacuum, with: {robot: vacuum, radius: 0.16}}
  vacuum-goto:   {use: goto, device: vacuum, with: {robot: vacuum}}
  cleaner:       {use: navigator, device: vacuum, with: {robot: vacuum, radius: 0.16}}
  full-bag:
    use: asker
    device: vacuum
    with: {agent: vacuum, act: Emptying, thing: bag, given: {bag/value: {above: 90}}, text: Please empty the vacuum's bag.}

tasks:
  clean:    {want: [{type: Cleaning, of: vacuum}]}
  make-way: {want: [{type: Going, of: vacuum, to: kitchen}], priority: 5}
  read:     {want: [{type: Lighting, thing: lamp}], priority: 5}
