"""What a review yields and returns."""
