"""Simulated hardware. Drivers add the noise, and publish what real drivers would."""
