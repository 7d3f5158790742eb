"""How well a batch's reviewers agree with each other, and its model judges with them."""
