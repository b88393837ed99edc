site_name: peis
site_description: Middleware for ecologies of robots, sensors, appliances and people
strict: true
use_directory_urls: false  # so that the site also opens from a folder

theme:
  name: material
  font: false  # the site asks nothing of another machine
  features: [navigation.tabs, navigation.footer, content.code.copy]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: indigo}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: indigo}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - tables
  - toc: {permalink: true}
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start here:
      - index.md
      - start/install.md
      - start/tutorial.md
      - start/demos.md
  - How-to guides:
      - Connect something:
          - how-to/connect-home-assistant.md
          - how-to/connect-mqtt-devices.md
          - how-to/connect-a-real-robot.md
          - how-to/connect-an-arduino.md
          - how-to/add-a-camera.md
          - how-to/write-a-component.md
          - how-to/run-your-own-program.md
          - how-to/write-a-plug-in.md
      - Run an ecology:
          - how-to/run-a-whole-home.md
          - how-to/heat-with-a-spare-sensor.md
          - how-to/operate/change-a-running-ecology.md
          - how-to/use-the-console.md
          - how-to/find-out-why.md
          - how-to/operate/find-out-what-happened-last-night.md
          - how-to/run-on-several-machines.md
          - how-to/give-out-keys.md
          - how-to/give-out-tokens.md
          - how-to/connect-an-assistant.md
          - how-to/operate/join-sites.md
          - how-to/record-and-replay.md
          - how-to/operate/try-a-change.md
          - how-to/operate/back-up-and-restore.md
          - how-to/use-peis-from-a-script.md
          - how-to/send-large-frames.md
          - how-to/test-a-component.md
      - Robots and people:
          - how-to/send-a-robot.md
          - how-to/map-a-floor.md
          - how-to/track-robots-with-apriltags.md
          - how-to/ask-a-person.md
          - how-to/give-commands-in-words.md
          - how-to/tell-a-person.md
          - how-to/foresee-what-a-person-will-do.md
          - how-to/recognise-smells.md
          - how-to/find-objects.md
          - how-to/find-what-things-are-for.md
          - how-to/see-which-signals-go-together.md
          - how-to/learn-affordances.md
          - how-to/plan-with-affordances.md
          - how-to/read-rules-from-a-text.md
          - how-to/use-tools.md
          - how-to/simulate-your-flat.md
  - Concepts:
      - concepts/overview.md
      - concepts/what-stops-my-actuator.md
      - concepts/tuples.md
      - concepts/components.md
      - concepts/commands.md
      - concepts/configurator.md
      - concepts/leases.md
      - concepts/conditions-and-rules.md
      - concepts/frames.md
      - concepts/reloading.md
      - concepts/affordances.md
      - concepts/guarantees.md
      - concepts/who-may-do-what.md
      - concepts/architecture.md
      - concepts/glossary.md
  - Reference:
      - reference/file.md
      - reference/tasks.md
      - reference/types.md
      - reference/components.md
      - reference/network.md
      - reference/roles.md
      - reference/commands.md
      - reference/console.md
      - reference/operate/history.md
      - reference/home-assistant.md
      - reference/home-devices.md
      - reference/mqtt.md
      - reference/mqtt-discovery.md
      - reference/ros.md
      - reference/sites.md
      - reference/recordings.md
      - reference/api.md
      - reference/panels.md
      - reference/learners.md
      - reference/categories.md
      - reference/words.md
      - reference/limits.md
      - reference/system-tuples.md
      - reference/protocol.md
      - reference/development.md
      - Results:
          - reference/results/performance.md
          - reference/results/growth.md
          - reference/results/how-far-it-goes.md
          - reference/results/history.md
          - reference/results/learning.md
          - reference/results/text.md
          - reference/results/homes-and-robots.md
          - reference/results/mapping.md
          - reference/results/shapes.md
          - reference/results/tools.md
          - reference/results/words.md
          - reference/results/signal-maps.md
          - reference/results/intentions.md
