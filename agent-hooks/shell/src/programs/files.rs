//! Programs whose operands are files, described by data alone.

use super::Does;
use super::call::Call;
use crate::effect::Reach;
use crate::shell::Shell;
use crate::text::FETCHED;

#[derive(Clone, Copy)]
pub enum Role {
    Read,
    Write,
    /// Read, then written.
    Edit,
    /// The first is read, and the second written.
    Convert,
    Remove(Reach),
    Data,
}

/// The lists are of options.
#[derive(Clone, Copy)]
pub struct Files {
    pub role: Role,
    /// Take a value that is not a file.
    pub valued: &'static str,
    pub reading: &'static str,
    pub writing: &'static str,
    /// If set, the first operand is a pattern or a mode, unless one of these options gives it.
    pub subject: Option<&'static str>,
}

impl Files {
    pub const fn new(role: Role, valued: &'static str) -> Self {
        Self { role, valued, reading: "", writing: "", subject: None }
    }

    pub const fn reading(self, reading: &'static str) -> Self {
        Self { reading, ..self }
    }

    pub const fn writing(self, writing: &'static str) -> Self {
        Self { writing, ..self }
    }

    pub const fn after_subject(self, unless: &'static str) -> Self {
        Self { subject: Some(unless), ..self }
    }

    pub const fn does(self) -> Does {
        Does::Files(self)
    }

    pub fn apply(&self, shell: &mut Shell, call: &Call) -> String {
        let options = call.options(&[self.valued, self.reading, self.writing].join(" "));
        let files = options.operands_from(self.subject.is_some_and(|unless| !options.has(unless)).into());
        options.values(self.reading).iter().for_each(|file| shell.read(file));
        options.values(self.writing).iter().for_each(|file| shell.write(file));
        for (index, file) in files.iter().enumerate() {
            match self.role {
                Role::Convert if index > 0 => shell.write(file),
                Role::Read | Role::Convert => shell.read(file),
                Role::Write => shell.write(file),
                Role::Edit => {
                    shell.read(file);
                    shell.write(file);
                }
                Role::Remove(reach) => shell.delete(file, reach),
                Role::Data => {}
            }
        }
        let is_fetched = files.iter().any(|file| shell.content(file).is_some_and(|text| text.contains(FETCHED)));
        if is_fetched { FETCHED.into() } else { call.derived_output() }
    }
}

pub const fn reads(valued: &'static str) -> Files {
    Files::new(Role::Read, valued)
}

pub const fn writes(valued: &'static str) -> Files {
    Files::new(Role::Write, valued)
}
