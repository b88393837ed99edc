"""Devices for peis. They use only its public API, as any other package would."""
