// SPDX-License-Identifier: Apache-2.0
pragma solidity 0.8.39;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {BondVault} from "../solidity/BondVault.sol";
import {VaultFixture} from "./VaultFixture.sol";

contract RootTest is VaultFixture {
    bytes32 private constant ROOT = keccak256("a root");

    function test_sequenceMaySkip() public {
        post(1, keccak256("an earlier root"));
        post(9, ROOT);
        vm.assertEq(vault.sequence(), 9);
        vm.assertEq(vault.root(), ROOT);
    }

    function test_thresholdIsMoreThanTwoThirds() public {
        uint8[9] memory needed = [1, 2, 3, 3, 4, 5, 5, 6, 7];
        for (uint256 size = 1; size <= needed.length; size++) {
            keys = keysInAddressOrder(1, size);
            vault = vaultOver(token);
            bytes32 digest = rootDigest(vault, 1, ROOT);
            bytes[] memory oneShort = signedBy(keys, needed[size - 1] - 1, digest);
            vm.expectPartialRevert(BondVault.TooFewSignatures.selector);
            vault.postRoot(1, ROOT, oneShort);
            vault.postRoot(1, ROOT, signedBy(keys, needed[size - 1], digest));
            vm.assertEq(vault.root(), ROOT);
        }
    }

    function test_oneSignerDoesNotCountTwice() public {
        bytes[] memory signatures = signedBy(keys, 4, rootDigest(vault, 1, ROOT));
        signatures[3] = signatures[2];
        expectRefusal(1, signatures, BondVault.SignersNotAscending.selector);
    }

    function test_strangersAreRefused() public {
        bytes[] memory signatures = signedBy(keysInAddressOrder(100, 4), 4, rootDigest(vault, 1, ROOT));
        expectRefusal(1, signatures, BondVault.NotASigner.selector);
    }

    function test_malformedSignatureIsRefused() public {
        bytes[] memory signatures = signedBy(keys, 4, rootDigest(vault, 1, ROOT));
        signatures[0] = hex"00";
        expectRefusal(1, signatures, ECDSA.ECDSAInvalidSignatureLength.selector);
    }

    function test_oldRootIsRefused() public {
        post(5, keccak256("a later root"));
        expectRefusal(4, signedBy(keys, 4, rootDigest(vault, 4, ROOT)), BondVault.StaleSequence.selector);
        expectRefusal(5, signedBy(keys, 4, rootDigest(vault, 5, ROOT)), BondVault.StaleSequence.selector);
    }

    function test_oldRootCannotTakeANewSequence() public {
        expectRefusal(2, signedBy(keys, 4, rootDigest(vault, 1, ROOT)), BondVault.NotASigner.selector);
    }

    function test_anotherChainsRootIsRefused() public {
        bytes[] memory signatures = signedBy(keys, 4, rootDigest(vault, 1, ROOT));
        vm.chainId(8453);
        expectRefusal(1, signatures, BondVault.NotASigner.selector);
    }

    function test_anotherVaultsRootIsRefused() public {
        bytes[] memory signatures = signedBy(keys, 4, rootDigest(vaultOver(token), 1, ROOT));
        expectRefusal(1, signatures, BondVault.NotASigner.selector);
    }

    function expectRefusal(uint64 sequence, bytes[] memory signatures, bytes4 reason) private {
        vm.expectPartialRevert(reason);
        vault.postRoot(sequence, ROOT, signatures);
    }
}

contract SignerChangeTest is VaultFixture {
    uint256[] private newKeys = keysInAddressOrder(100, 4);
    address[] private successors = addressesOf(newKeys);

    function test_changeIsRecordedBesideTheOldSet() public {
        vm.warp(777);
        vault.changeSigners(1, successors, signedBy(keys, 4, changeDigest(1, successors)));

        BondVault.SignerSet memory current = vault.currentSigners();
        vm.assertEq(current.generation, 1);
        vm.assertEq(current.timestamp, 777);
        vm.assertEq(current.signers, successors);
        vm.assertEq(vault.signersOf(0).signers, addressesOf(keys));
        vm.expectPartialRevert(BondVault.UnknownGeneration.selector);
        vault.signersOf(2);
    }

    function test_onlyTheNewSignersPostAfterAChange() public {
        vault.changeSigners(1, successors, signedBy(keys, 4, changeDigest(1, successors)));
        bytes32 digest = rootDigest(vault, 1, "root");
        bytes[] memory outgoing = signedBy(keys, 5, digest);
        vm.expectPartialRevert(BondVault.NotASigner.selector);
        vault.postRoot(1, "root", outgoing);
        vault.postRoot(1, "root", signedBy(newKeys, 3, digest));
        vm.assertEq(vault.sequence(), 1);
    }

    function test_changeNeedsTheThreshold() public {
        expectRefusal(1, signedBy(keys, 3, changeDigest(1, successors)), BondVault.TooFewSignatures.selector);
    }

    function test_successorsCannotAppointThemselves() public {
        expectRefusal(1, signedBy(newKeys, 4, changeDigest(1, successors)), BondVault.NotASigner.selector);
    }

    function test_signaturesCoverTheList() public {
        bytes[] memory signatures = signedBy(keys, 4, changeDigest(1, successors));
        successors.pop();
        expectRefusal(1, signatures, BondVault.NotASigner.selector);
    }

    function test_generationNeitherSkipsNorRepeats() public {
        successors = addressesOf(keys);
        expectRefusal(2, signedBy(keys, 4, changeDigest(2, successors)), BondVault.WrongGeneration.selector);
        bytes[] memory signatures = signedBy(keys, 4, changeDigest(1, successors));
        vault.changeSigners(1, successors, signatures);
        expectRefusal(1, signatures, BondVault.WrongGeneration.selector);
    }

    function test_unusableSetsAreRefused() public {
        successors[1] = successors[0];
        expectRefusal(
            1, signedBy(keys, 4, changeDigest(1, successors)), BondVault.ZeroOrRepeatedSigner.selector
        );
        successors[1] = address(0);
        expectRefusal(
            1, signedBy(keys, 4, changeDigest(1, successors)), BondVault.ZeroOrRepeatedSigner.selector
        );
        delete successors;
        expectRefusal(1, signedBy(keys, 4, changeDigest(1, successors)), BondVault.NoSigners.selector);
    }

    function test_vaultNeedsATokenContract() public {
        vm.expectPartialRevert(BondVault.TokenHasNoCode.selector);
        this.deployOver(IERC20(PAYEE));
    }

    function deployOver(IERC20 held) external {
        vaultOver(held);
    }

    function expectRefusal(uint64 generation, bytes[] memory signatures, bytes4 reason) private {
        vm.expectPartialRevert(reason);
        vault.changeSigners(generation, successors, signatures);
    }
}
