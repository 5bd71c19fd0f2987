"""Play scenarios on engines. An adapter only wires: the bodies and the store here record."""
