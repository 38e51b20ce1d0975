"""The pages of `carl console`: a thin shell over the jobs, for people without a terminal."""
