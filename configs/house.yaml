# A simulated home, in which a day takes 20 seconds. Each comment gives what a real home would have there.
ecology: house

components:
  home:   {use: sim-house, with: {seed: "${PEIS_DEMO_SEED:-0}"}}       # mqtt
  lights: {use: lighting, each: room, with: {linger: 1s}}              # 2m
  heat:
    use: thermostat
    each: room
    with: {target: 21, least_time: 0.5s}                               # the default, 5s
    when: {"all Open(room=<room>)": false}
  carer:  {use: person}                                                # with: {notify: ["${CARER_URL}"]}

tasks:
  light:    {each: room, want: [{type: Lighting, room: <room>}], start: true}
  warm:     {each: room, want: [{type: Comfort, room: <room>}], start: true}
  lock-up:
    at: "*/20 * * * * *"                                               # "23:00"
    set: {front door/state: true}
    within: 3s                                                         # 10m
    else: unlocked
  unlocked: {call: {carer/tell: The front door did not lock.}}
  leak:     {while: {any Leak: true}, call: {carer/tell: There is water on the floor.}}
  still:
    while: {no Presence: {is: true, for: 10s}}                         # 12h
    call: {carer/tell: No movement for 12 hours.}
