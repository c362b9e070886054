"""Where outcomes are kept between runs."""
