"""Play scenarios on engines. An adapter only wires: the functions and the saver here record."""
