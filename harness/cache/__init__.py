"""Programs that are kept between runs."""
