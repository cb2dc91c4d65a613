"""WebGPU delegate."""
