# A board that runs examples/greenhouse, and the things that its tag reader sees, if it has one. See docs/how-to/connect-an-arduino.md.
ecology: garden
components:
  usb:
    use: serial
    with: {port: "${BOARD:-/dev/ttyACM0}", room: greenhouse}
  shelf:
    use: tags
    with:
      readers: [greenhouse/tag]
      things:
        "04:A3:1B:2C": {name: tomato, kind: plant, weight: {type: Mass, value: 2.4}}
tasks:
  watch: {want: [{type: Temperature, room: greenhouse, max_age: 10}], start: true}
