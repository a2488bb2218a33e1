"""Who a vessel is: what it declares about itself, its flag, and whether it is a ship at all."""
