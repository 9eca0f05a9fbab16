/** A name for one thing that a person did, such as one drag. Its commands are one undo, and leave one mark. */
export const newGesture = (): string => Math.random().toString(36).slice(2);
