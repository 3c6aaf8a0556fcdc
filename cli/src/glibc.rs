//! What saf needs of glibc, once `build.rs` has linked it in.

#![expect(unsafe_code, reason = "an allocator, and a call into C")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{c_char, c_int};

/// Looks names up with the services that are built in. Others are libraries, perhaps of another glibc.
pub fn use_built_in_name_services() {
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both are C strings, and no other thread has started.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}

/// What `malloc` aligns to by itself.
const PLAIN: usize = 16;

/// Aligns by padding. glibc's own way does not reuse a freed block, and each Git object that is inflated takes one.
struct Padding;

#[global_allocator]
static ALLOCATOR: Padding = Padding;

fn padded(layout: Layout) -> Option<Layout> {
    Layout::from_size_align(layout.size().checked_add(layout.align())?, PLAIN).ok()
}

// SAFETY: a padded block has room for the aligned one, and before that for at least `PLAIN` bytes that hold the offset.
unsafe impl GlobalAlloc for Padding {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe {
            if layout.align() <= PLAIN {
                return System.alloc(layout);
            }
            let block = padded(layout).map_or(std::ptr::null_mut(), |padded| System.alloc(padded));
            if block.is_null() {
                return block;
            }
            let offset = layout.align() - block.addr() % layout.align();
            block.add(offset).cast::<usize>().sub(1).write(offset);
            block.add(offset)
        }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe {
            if layout.align() <= PLAIN {
                System.dealloc(pointer, layout);
            } else if let Some(padded) = padded(layout) {
                System.dealloc(pointer.sub(pointer.cast::<usize>().sub(1).read()), padded);
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe {
            if layout.align() <= PLAIN {
                return System.alloc_zeroed(layout);
            }
            let pointer = self.alloc(layout);
            if !pointer.is_null() {
                pointer.write_bytes(0, layout.size());
            }
            pointer
        }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe {
            if layout.align() <= PLAIN {
                return System.realloc(pointer, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(pointer, layout.size().min(size));
                self.dealloc(pointer, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_over_aligned_block_keeps_its_alignment_and_content_as_it_grows() {
        #[repr(align(128))]
        struct Wide(usize);
        let mut all = Vec::new();
        for number in 0..1000 {
            all.push(Wide(number));
            assert_eq!(all.as_ptr().addr() % 128, 0);
        }
        assert!(all.iter().map(|wide| wide.0).eq(0..1000));
    }
}
