"""The consensus structure of an alignment: one estimator, of which named methods are presets."""
