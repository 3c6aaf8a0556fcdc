//! `saf prune`: removes what `saf start` made, once its work has landed.
