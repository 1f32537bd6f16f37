"""`flow`: a guidance graph steers traffic, a short search guides each robot, PIBT moves it."""
