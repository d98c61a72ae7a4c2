// SPDX-License-Identifier: Apache-2.0
pragma solidity 0.8.39;

import {IERC1271} from "@openzeppelin/contracts/interfaces/IERC1271.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";

/// @notice A contract wallet for tests: it batches calls and answers ERC-1271 for one owner.
contract DevWallet is IERC1271 {
    struct Call {
        address target;
        bytes data;
    }

    address public immutable owner;

    event CallFailed(uint256 position);

    error NotTheOwner();

    constructor(address owner_) {
        owner = owner_;
    }

    /// @notice Like an ERC-4337 bundle, the transaction succeeds even when a call in it fails.
    function execute(Call[] calldata calls) external {
        require(msg.sender == owner, NotTheOwner());
        for (uint256 i = 0; i < calls.length; i++) {
            (bool succeeded,) = calls[i].target.call(calls[i].data);
            if (!succeeded) emit CallFailed(i);
        }
    }

    /// @dev Reverts on a malformed signature and returns zero on a stranger's: real wallets do both.
    function isValidSignature(bytes32 hash, bytes calldata signature) external view returns (bytes4) {
        return
            ECDSA.recoverCalldata(hash, signature) == owner ? IERC1271.isValidSignature.selector : bytes4(0);
    }
}
