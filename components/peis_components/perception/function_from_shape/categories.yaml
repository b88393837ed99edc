# The categories that ship. docs/how-to/find-what-things-are-for.md explains the keys.
# The limits come from the body. An adult's lower leg is 0.36 to 0.5 m long, the thigh 0.42 to 0.55 m, the hips are 0.3
# to 0.45 m wide, and the trunk is 0.5 to 0.65 m high. A limit is where a thing half serves, so it is wider than that.
# Where a thing serves equally well as several, the first names it.

chair:  # any seat with a back
  act: Sitting
  needs:
    seat:
      part: surface
      breadth: {min: 0.19}
      share: {min: 0.12}
      tilt: {max: 28}
      clearance: {min: 0.5}
      stability: {min: 1}
      bears: 75
      either:
        feet on the floor: {height: {min: 0.15, max: 0.66}}
        at a bar: {height: {min: 0.5, max: 0.95}, length: {max: 0.62}, share: {min: 0.25}, underneath: {min: 0.1}}
        on the floor: {height: {max: 0.25}, breadth: {min: 0.3}, share: {min: 0.4}}
    back:
      part: back
      of: seat
      height: {min: 0.15}
      lean: {max: 70}
      gap: {max: 0.25}
      obstacle: {max: 0.26}
      either:
        sitting: {depth: {min: 0.22, max: 1.05}}
        with the legs up: {depth: {max: 1.9}, height: {min: 0.25}, lean: {min: 10}, room: {max: 0.8}}

sofa:
  kind_of: chair
  needs:
    back: {room: {min: 0.95}}

bed:
  act: Lying
  needs:
    mattress:
      part: surface
      length: {min: 1.4}
      breadth: {min: 0.6}
      tilt: {max: 8}
      clearance: {min: 0.5}
      stability: {min: 1}
      bears: 75
      either:
        low: {height: {min: 0.08, max: 0.66}}
        high and soft: {height: {max: 0.9}, flatness: {max: 0.5}}

table:
  act: Supporting
  needs:
    top:
      part: surface
      share: {min: 0.3}
      tilt: {max: 6}
      flatness: {min: 0.55}
      clearance: {min: 0.3}
      stability: {min: 0.5}
      bears: 10
      either:
        to work at:  # with room for a place setting, and for knees
          height: {min: 0.65, max: 1.25}
          length: {min: 0.6}
          breadth: {min: 0.3}
          underneath: {min: 0.15}
          legroom: {min: 0.42}
          enclosure: {max: 0.9}
        to stand at:
          height: {min: 0.65, max: 1.25}
          area: {min: 0.16}
          underneath: {min: 0.15}
          legroom: {min: 0.42}
          enclosure: {max: 0.18}
        under a cloth:  # broader than a cupboard is deep, and lower than a worktop
          height: {min: 0.68, max: 0.85}
          breadth: {min: 0.72}
          enclosure: {max: 0.18}
        beside a seat or a bed:
          height: {min: 0.18, max: 0.72}
          extent: {max: 1.82}
          breadth: {min: 0.28, max: 1.4}
          enclosure: {max: 0.18}
          either:
            on legs: {underneath: {min: 0.15}, area: {min: 0.135}, length: {max: 0.9}}
            broader than a bench: {underneath: {min: 0.15}, breadth: {min: 0.4}, area: {min: 0.2}}
            higher than a stool: {underneath: {min: 0.15}, height: {min: 0.5, max: 0.64}, length: {max: 0.9}}
            # What is closed below is firmer than a pouffe, and higher or larger than a microwave oven.
            a cabinet:
              underneath: {max: 0.7}
              flatness: {min: 0.75}
              height: {min: 0.38}
              area: {min: 0.12}
              length: {max: 0.9}
            a block: {flatness: {min: 0.75}, breadth: {min: 0.4}, area: {min: 0.3}}

stool:
  act: Sitting
  needs:
    seat:
      part: surface
      height: {min: 0.22, max: 0.95}
      breadth: {min: 0.19, max: 0.6}
      share: {min: 0.25}
      tilt: {max: 12}
      clearance: {min: 0.8}
      enclosure: {max: 0.15}
      stability: {min: 1}
      bears: 75
      either:
        for one: {length: {max: 0.65}}
        a bench: {height: {max: 0.58}, breadth: {max: 0.48}}

shelf:
  act: Storing
  needs:
    boards:
      part: surface
      count: 2
      length: {min: 0.22}
      breadth: {min: 0.12, max: 0.7}
      share: {min: 0.12}
      tilt: {max: 6}
      flatness: {min: 0.55}
      clearance: {min: 0.11, max: 0.8}
      bears: 5

container:
  act: Containing
  needs:
    hollow:
      part: hollow
      enclosure: {min: 0.7}
      stability: {min: 1}
      either:
        open:
          depth: {min: 0.015}
          opening: {min: 0.008}
          rim: {min: 0.22}  # unlike the bowl of a hanging lamp
          aspect: {min: 0.1}
          share: {min: 0.06}
          either:  # unlike a cushion with a tear in it, or a tubular leg
            wide: {mouth: {min: 0.4}, aspect: {max: 8}}
            round: {roundness: {min: 0.7}, aspect: {max: 8}}
            a flask: {share: {min: 0.18}, volume: {max: 15}}
            an urn: {share: {min: 0.18}, roundness: {min: 0.8}, opening: {min: 0.03}}
        nearly full:  # or drawn with only its mouth hollow
          depth: {min: 0.008}
          opening: {min: 0.04, max: 0.2}
          aspect: {min: 0.1}
          roundness: {min: 0.8}
          rim: {min: 0.8}
          height: {max: 0.6}
        a jug with a lid:
          handle: {min: 0.012}
          roundness: {min: 0.75}
          share: {min: 0.3}
          depth: {min: 0.015, max: 0.35}
          volume: {max: 12}
