"""The models under test. Frameworks are imported only when a model is built."""
