"""Between models and kernels: numbers in the form that each kernel takes, and jobs."""
