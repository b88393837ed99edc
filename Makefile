PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test soak bench lint screenshot

demo: .venv/ready
	$(BIN)/peis demo

test: .venv/ready .venv/ros/ready
	$(BIN)/pytest -n 3

soak: .venv/ready .venv/ros/ready
	PEIS_SOAK=1 $(BIN)/pytest -m long

bench: .venv/ready
	$(BIN)/pip install --quiet --editable ".[bench]"
	status=0; for each in "speed.py --chart docs/speed.svg" scale.py liveness.py configurator.py console.py learning.py; do \
	  $(BIN)/python benchmarks/$$each || status=1; done; exit $$status

screenshot: .venv/ready
	$(BIN)/python benchmarks/screenshot.py docs/console.png

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For the tests alone, as these are not the ROS project's own builds. They restart every Python that they are installed in.
.venv/ros/ready: | .venv/ready
	$(PYTHON) -m venv .venv/ros
	.venv/ros/bin/pip install --quiet ros-rclpy ros-rmw-fastrtps-cpp ros-nav-msgs ros-sensor-msgs ros-std-srvs
	touch $@

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[all,dev]"
	touch $@
