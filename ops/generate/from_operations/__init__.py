"""The parts of ops/generate/operations. Each writer's `files` maps paths to their contents."""
