//! `saf start`: a branch and a worktree that are ready to work in.
