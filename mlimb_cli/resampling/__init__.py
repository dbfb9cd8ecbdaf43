"""The resamplers. Each is a function `(data, rng, **options) -> Plan`."""
