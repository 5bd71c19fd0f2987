"""How a reducer is called: on copies, under the guard, with time and chance under control."""
