"""Samsung Exynos delegate."""
