//! Lists of any lengths, in one allocation.

/// List `i` is `values[starts[i]..starts[i + 1]]`.
#[derive(Debug, Clone, PartialEq)]
pub struct Ragged<T> {
    pub values: Vec<T>,
    pub starts: Vec<usize>,
}

impl<T> Default for Ragged<T> {
    fn default() -> Self {
        Self { values: Vec::new(), starts: vec![0] }
    }
}

impl<T: Copy> Ragged<T> {
    pub fn filled(lengths: impl IntoIterator<Item = usize>, value: T) -> Self {
        let (mut starts, mut end) = (vec![0], 0);
        starts.extend(lengths.into_iter().map(|length| {
            end += length;
            end
        }));
        Self { values: vec![value; end], starts }
    }

    /// Each value in the list of its key, in the order given.
    pub fn grouped(count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self
    where
        T: Default,
    {
        let mut lengths = vec![0; count];
        pairs.clone().for_each(|(key, _)| lengths[key] += 1);
        let mut lists = Self::filled(lengths, T::default());
        let mut next = lists.starts.clone();
        for (key, value) in pairs {
            lists.values[next[key]] = value;
            next[key] += 1;
        }
        lists
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.values.extend(list);
        self.starts.push(self.values.len());
    }

    pub fn iter(&self) -> impl Iterator<Item = &[T]> + Clone {
        self.starts.windows(2).map(|ends| &self.values[ends[0]..ends[1]])
    }

    pub fn truncate(&mut self, len: usize) {
        self.starts.truncate(len + 1);
        self.values.truncate(self.starts[len]);
    }
}

impl<T> std::ops::Index<usize> for Ragged<T> {
    type Output = [T];
    #[inline(always)]
    fn index(&self, list: usize) -> &[T] {
        &self.values[self.starts[list]..self.starts[list + 1]]
    }
}

impl<T> std::ops::IndexMut<usize> for Ragged<T> {
    #[inline(always)]
    fn index_mut(&mut self, list: usize) -> &mut [T] {
        &mut self.values[self.starts[list]..self.starts[list + 1]]
    }
}
