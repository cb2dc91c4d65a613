"""The OpenVINO delegate, on its CPU plugin."""
