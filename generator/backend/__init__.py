"""From routines to assembly: liveness, the frame, register names, and the target's printer."""
