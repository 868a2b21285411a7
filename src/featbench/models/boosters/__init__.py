"""Fitted XGBoost and LightGBM models, given each table in the form that they were trained on."""
